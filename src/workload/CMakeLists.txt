module(workload ww_event)
