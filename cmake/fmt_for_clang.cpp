// Debian builds fmt 9 with GCC, and Clang gives this one function another symbol.
#include <fmt/format.h>

#if FMT_VERSION < 100000
template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
