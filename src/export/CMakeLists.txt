module(export ww_event)
