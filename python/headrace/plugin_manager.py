"""DALI loads C++ plug-ins here. Headrace has none."""

from ._compatibility import absent as _absent

load_library = load_directory = _absent.refusing(_absent.PLUGINS)
