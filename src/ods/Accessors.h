// Reading and writing the named parts of an op.

#pragma once

#include "lifetime/Refs.h"
#include "ods/Spec.h"

namespace keel::ods {

nb::object getMember(const OpSpec &spec, const Member &member, const OpRef &op);
void setMember(const OpSpec &spec, const Member &member, const OpRef &op, nb::handle value);
void deleteMember(const Member &member, const OpRef &op);

} // namespace keel::ods
