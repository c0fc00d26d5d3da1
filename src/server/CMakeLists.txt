module(server ww_console ww_http ww_store)
