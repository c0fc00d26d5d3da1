# bpf_program(TARGET NAME): compiles bpf/NAME.bpf.c, and gives TARGET its skeleton as <NAME.skel.h>.
find_program(BPF_CLANG clang-19 REQUIRED)
find_program(BPF_STRIP llvm-strip-19 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

function(bpf_program target name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/bpf)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${folder}/${name}.skel.h
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Werror -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -MD -MF ${folder}/${name}.d -MT ${folder}/${name}.skel.h
      -c ${PROJECT_SOURCE_DIR}/bpf/${name}.bpf.c -o ${folder}/${name}.o
    COMMAND ${BPF_STRIP} --strip-debug ${folder}/${name}.o
    COMMAND ${BPFTOOL} gen skeleton ${folder}/${name}.o name ${name}_bpf > ${folder}/${name}.skel.h
    DEPENDS ${PROJECT_SOURCE_DIR}/bpf/${name}.bpf.c
    DEPFILE ${folder}/${name}.d
    COMMENT "Building BPF program ${name}")
  target_sources(${target} PRIVATE ${folder}/${name}.skel.h)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/bpf)
endfunction()
