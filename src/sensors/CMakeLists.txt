module(sensors ww_workload dep::bpf dep::re2)
bpf_program(ww_sensors process)
