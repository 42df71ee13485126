// The little of <type_traits> that these headers need.
#pragma once

namespace __gw {
template <bool Condition, class T = void> struct only_if {};
template <class T> struct only_if<true, T> { typedef T type; };
template <bool Condition, class A, class B> struct choose { typedef A type; };
template <class A, class B> struct choose<false, A, B> { typedef B type; };
// A parameter of this type takes no part in deduction.
template <class T> using given = typename only_if<true, T>::type;
}
