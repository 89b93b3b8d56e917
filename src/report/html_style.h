#pragma once

#include <string_view>

namespace wick::detail {

/// The drawing's edges are laid over its rows, so the two must agree on this.
constexpr int kRowPixels = 22;

constexpr std::string_view kHtmlStyle = R"css(
:root { color-scheme: light dark; --ink: #1c2128; --faint: #636c76; --paper: #fff; --rule: #d8dee4; --link: #0a58ca;
  --plain: #f3f5f7; --fused: #fff3e0; --accent: #c75c00 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e2e6ea; --faint: #98a1ab; --paper: #14171b; --rule: #363d45; --link: #7db4ff;
    --plain: #1e2329; --fused: #33271a; --accent: #ffa94d } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1, td, li { overflow-wrap: anywhere }
h2 { margin-top: 1.8em; border-bottom: 1px solid var(--rule) }
a { color: var(--link); text-decoration: none }
summary { cursor: pointer }
section > details { margin: .6em 0 }
section > details > summary { font-weight: 600 }
pre, code, .drawing { font-family: ui-monospace, monospace; font-size: 13px }
pre { background: var(--plain); padding: .8em; overflow: auto }
td pre { max-height: 32em; contain: inline-size }
table { border-collapse: collapse; width: 100%; margin: .5em 0 }
th, td { text-align: left; vertical-align: top; padding: .25em .7em; border-bottom: 1px solid var(--rule) }
.number { text-align: right; white-space: nowrap; width: 1%; font-variant-numeric: tabular-nums }
.bar { display: inline-block; width: 100px; height: 9px; background: var(--rule); margin-left: .6em }
.bar i { display: block; height: 100%; background: var(--accent) }
.faint { color: var(--faint) }
.drawing { position: relative; min-width: 640px }
.drawing svg { position: absolute; pointer-events: none; fill: none; stroke: var(--faint); stroke-width: 1.3 }
.drawing circle { fill: var(--paper) }
.drawing circle.computed { fill: var(--accent); stroke: var(--accent) }
.box { background: var(--plain); box-shadow: inset 0 2px var(--paper) }
.box.fused { background: var(--fused); box-shadow: inset 0 2px var(--paper), inset 3px 0 var(--accent) }
.box div { height: var(--row); line-height: var(--row); padding: 0 .6em 0 var(--gutter);
  white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.box div:first-child { font-weight: 600 }
.box span { float: right; font-weight: 400 }
)css";

}  // namespace wick::detail
