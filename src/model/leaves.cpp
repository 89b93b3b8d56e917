#include "model/leaves.h"

#include <ATen/core/jit_type.h>

namespace wick::detail {

c10::IValue map_leaves(const c10::IValue& value, absl::FunctionRef<c10::IValue(const c10::IValue&)> change) {
  if (value.isList()) {
    c10::impl::GenericList list(value.toList().elementType());
    list.reserve(value.toListRef().size());
    for (const c10::IValue& item : value.toListRef()) list.push_back(map_leaves(item, change));
    return list;
  }
  if (value.isTuple()) {
    const c10::ivalue::Tuple& tuple = value.toTupleRef();
    std::vector<c10::IValue> items;
    items.reserve(tuple.size());
    for (const c10::IValue& item : tuple.elements()) items.push_back(map_leaves(item, change));
    // Without a type of its own it would ask its items for one, which an undefined tensor refuses.
    const c10::TupleTypePtr type = tuple.type();
    return c10::ivalue::Tuple::createNamed(
        std::move(items), type->schema() != nullptr ? type : c10::unshapedType(type)->expect<c10::TupleType>());
  }
  if (!value.isGenericDict()) return change(value);
  const c10::impl::GenericDict source = value.toGenericDict();
  const c10::impl::GenericDict dictionary(source.keyType(), source.valueType());
  for (const auto& entry : source) dictionary.insert(entry.key(), map_leaves(entry.value(), change));
  return dictionary;
}

}  // namespace wick::detail
