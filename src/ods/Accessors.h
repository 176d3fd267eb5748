// Reading and writing the named parts of an op.

#pragma once

#include "lifetime/Refs.h"
#include "ods/Spec.h"

namespace keel::ods {

/// The name of the member's Python property, or "" if it has none.
llvm::StringRef accessorName(const Member &member);
/// Whether the operands or results that are `member` come back as a list.
bool readsAsList(const OpSpec &spec, const Member &member);
bool isWritable(const Member &member);
bool isRemovable(const Member &member);

nb::object getMember(const OpSpec &spec, const Member &member, const OpRef &op);
void setMember(const OpSpec &spec, const Member &member, const OpRef &op, nb::handle value);
void deleteMember(const Member &member, const OpRef &op);

} // namespace keel::ods
