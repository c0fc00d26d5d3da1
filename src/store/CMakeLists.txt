module(store ww_event dep::sqlite)
