-- The wrk script of load.py. It needs one connection for each thread, so that a response belongs to the last request.
-- Each line of its file is a case: the status to expect, the numbers to expect, and the body, with tabs between.
local tolerance = 1e-4
local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("seed", #threads)
end

local function append_numbers(numbers, text)
  for word in text:gmatch("[^,]+") do table.insert(numbers, tonumber(word) or math.huge) end
  return numbers
end

local cases, sent = {}, nil

function init(args)
  math.randomseed(seed)
  good, refused, wrong, server_errors = 0, 0, 0, 0
  for line in io.lines(args[1]) do
    local status, numbers, body = line:match("^(%d+)\t([^\t]*)\t(.*)$")
    table.insert(cases, {
      status = tonumber(status),
      numbers = append_numbers({}, numbers),
      request = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body),
    })
  end
end

function request()
  sent = cases[math.random(#cases)]
  return sent.request
end

local function has_embeddings(body, expected)
  local actual = {}
  for list in body:gmatch('"embedding":%[(.-)%]') do append_numbers(actual, list) end
  if #actual ~= #expected then return false end
  for i, number in ipairs(actual) do
    if not (math.abs(number - expected[i]) <= tolerance) then return false end
  end
  return true
end

function response(status, _, body)
  if status >= 500 then
    server_errors = server_errors + 1
  elseif status ~= sent.status or not has_embeddings(body, sent.numbers) then
    wrong = wrong + 1
  elseif status == 200 then
    good = good + 1
  else
    refused = refused + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write("\n{")
  for _, name in ipairs({"good", "refused", "wrong", "server_errors"}) do
    local total = 0
    for _, thread in ipairs(threads) do total = total + thread:get(name) end
    io.write(string.format('"%s": %d, ', name, total))
  end
  io.write(string.format('"socket_errors": %d, "seconds": %f, "p50_ms": %f, "p99_ms": %f}\n',
    errors.connect + errors.read + errors.write + errors.timeout, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
