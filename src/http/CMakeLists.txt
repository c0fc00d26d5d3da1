module(http ww_base)
