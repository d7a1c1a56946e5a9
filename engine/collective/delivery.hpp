// Takes records to the slices that they are for. A record is a row of any layout.
//
// A field's cell, or an id outside space, says which slice owns the row. An entity in space may be anywhere. So each id
// also has a home slice, which knows who holds it, and a record for it goes by way of that.
#pragma once

#include <functional>

#include "engine/collective/collective.hpp"

namespace lockstep::engine {

/// The slice for a value of a record's address column; `none` drops the record.
using Router = std::function<u32(u64 address)>;

/// Afterwards `records` has those that are for this slice. It takes one barrier.
Collective send(CollectiveContext& context, Rows& records, u32 address_column, const Router& router);
/// Afterwards it has those of all slices.
Collective send_to_all(CollectiveContext& context, Rows& records);

/// Tells the homes which of a table's rows have come to this slice or left it. It comes before `deliver`.
Collective update_holders(CollectiveContext& context, u32 table);
/// Sends each record to the slice that has the row with its key, if there is one.
Collective deliver(CollectiveContext& context, Rows& records, u32 key_column, u32 table);

/// A layout of so many columns of eight bytes.
RowLayout words_layout(std::size_t count);

}  // namespace lockstep::engine
