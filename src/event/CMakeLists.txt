module(event ww_base dep::json)
