"""DALI gives the flags for building a C++ plug-in here. Headrace has no such plug-ins."""

from ._compatibility import absent as _absent

get_include_dir = get_lib_dir = _absent.refusing(_absent.PLUGINS)
get_include_flags = get_compile_flags = get_link_flags = _absent.refusing(_absent.PLUGINS)
