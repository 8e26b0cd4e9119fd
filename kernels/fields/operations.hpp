#pragma once

#include <cmath>

/// The pointwise operations, as formulas in the doubles a, b and c. The CPU compiles each formula and the GPU's
/// generated source quotes it, so it must be C that CUDA knows too. Integers are doubles as well: `exact` follows
/// whatever could carry one beyond 2^53, and makes it NaN. Those from `cbrt` on are long routines.
#define FIELD_OPERATIONS(X)                                                       \
    X(copy, a)                                                                    \
    X(exact, fabs(a) < 9007199254740992.0 ? a + 0.0 : NAN)                        \
    X(negate, -a)                                                                 \
    X(add, a + b)                                                                 \
    X(subtract, a - b)                                                            \
    X(multiply, (a * b))                                                          \
    X(divide, a / b)                                                              \
    X(quotient, rint((a - fmod(a, b)) / b) - (fmod(a, b) * copysign(1.0, b) < 0)) \
    X(modulo, fmod(a, b) + (fmod(a, b) * copysign(1.0, b) < 0 ? b : 0.0))         \
    X(less, a < b ? 1.0 : 0.0)                                                    \
    X(at_most, a <= b ? 1.0 : 0.0)                                                \
    X(equal, a == b ? 1.0 : 0.0)                                                  \
    X(unequal, a != b ? 1.0 : 0.0)                                                \
    X(where, a != 0 ? b : c)                                                      \
    X(min, a < b || a != a ? a : b)                                               \
    X(max, a > b || a != a ? a : b)                                               \
    X(sign, a > 0 ? 1.0 : a < 0 ? -1.0 : a + 0.0)                                 \
    X(abs, fabs(a))                                                               \
    X(floor, floor(a))                                                            \
    X(ceil, ceil(a))                                                              \
    X(round, rint(a))                                                             \
    X(trunc, trunc(a))                                                            \
    X(sqrt, sqrt(a))                                                              \
    X(cbrt, cbrt(a))                                                              \
    X(exp, exp(a))                                                                \
    X(expm1, expm1(a))                                                            \
    X(log, log(a))                                                                \
    X(log1p, log1p(a))                                                            \
    X(log2, log2(a))                                                              \
    X(log10, log10(a))                                                            \
    X(sin, sin(a))                                                                \
    X(cos, cos(a))                                                                \
    X(tan, tan(a))                                                                \
    X(asin, asin(a))                                                              \
    X(acos, acos(a))                                                              \
    X(atan, atan(a))                                                              \
    X(sinh, sinh(a))                                                              \
    X(cosh, cosh(a))                                                              \
    X(tanh, tanh(a))                                                              \
    X(erf, erf(a))                                                                \
    X(atan2, atan2(a, b))                                                         \
    X(hypot, hypot(a, b))                                                         \
    X(pow, pow(a, b))

namespace trajfield::fields {

#define NAME_ALONE(name, formula) name,
enum class Op { FIELD_OPERATIONS(NAME_ALONE) };
#undef NAME_ALONE

/// Calls `visit` with the operation as a function object of three doubles.
template <class Visit>
void with_operation(Op op, Visit visit) {
    switch (op) {
#define VISIT_FORMULA(name, formula) \
    case Op::name:                   \
        return visit([](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { return formula; });
        FIELD_OPERATIONS(VISIT_FORMULA)
#undef VISIT_FORMULA
    }
}

/// For single numbers.
double apply(Op op, double a, double b, double c);

}  // namespace trajfield::fields
