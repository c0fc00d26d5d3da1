module(base dep::crypto dep::yaml)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS WARPWATCH_VERSION="${PROJECT_VERSION}")
