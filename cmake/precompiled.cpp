#include <fmt/format.h>

#if FMT_VERSION / 100 == 901
template void fmt::detail::vformat_to(fmt::detail::buffer<char>&, fmt::string_view, fmt::format_args,
                                      fmt::detail::locale_ref);
#endif
