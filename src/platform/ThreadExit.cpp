// As it exits, Python ends each daemon thread that asks for the GIL by unwinding its stack. Our
// frames would drop references without the GIL, and MLIR's cannot be unwound at all. So the thread
// stops for good at the first frame of this library, as all such threads do from Python 3.14 on.

#include <unistd.h>
#include <unwind.h>

// The linker fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception *, _Unwind_Context *);
Personality __real___gxx_personality_v0;

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class exceptionClass,
                                                _Unwind_Exception *exception,
                                                _Unwind_Context *context) {
  if (actions & _UA_FORCE_UNWIND)
    while (true)
      pause();
  return __real___gxx_personality_v0(version, actions, exceptionClass, exception, context);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
