module(accel ww_event)
