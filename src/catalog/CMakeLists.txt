module(catalog ww_base)
embed(ww_catalog catalog ${PROJECT_SOURCE_DIR}/data ${PROJECT_SOURCE_DIR}/data/toolkit.yaml)
