#include "ops/table.h"

namespace wick::ops {

Table make_table(EagerTraits traits) {
  Table table{traits, {}, {}};
  for (const auto add_family : {add_views,        add_copies,         add_padding,      add_factories,
                                add_arithmetic,   add_functions,      add_activations,  add_special_functions,
                                add_masks,        add_indexing,       add_scatters,     add_bags,
                                add_ordering,     add_searches,       add_reductions,   add_scans,
                                add_losses,       add_norms,          add_pools,        add_adaptive_pools,
                                add_patches,      add_upsampling,     add_antialiasing, add_grid_sampling,
                                add_products,     add_small_products, add_quantized,    add_attention,
                                add_convolutions, add_recurrent}) {
    add_family(table);
  }
  return table;
}

}  // namespace wick::ops
