#include "ops/table.h"

namespace wick::ops {

Table make_table(EagerTraits traits) {
  Table table{traits, {}, {}};
  for (const auto add_family : {add_views, add_copies, add_padding, add_factories, add_arithmetic, add_functions,
                                add_masks, add_indexing, add_reductions, add_norms, add_pools, add_upsampling,
                                add_products, add_quantized, add_attention, add_convolutions, add_recurrent}) {
    add_family(table);
  }
  return table;
}

}  // namespace wick::ops
