module(detect ww_workload dep::re2)

file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.yml)
embed(ww_detect rules ${PROJECT_SOURCE_DIR} ${rule_files})
