# Installs BUILD_DIR to a scratch prefix, then builds the consumer against that with COMPILER and FLAGS, and runs it.

set(scratch "${BUILD_DIR}/install-test")
file(REMOVE_RECURSE "${scratch}")

macro(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
endmacro()

unset(ENV{DESTDIR})
# Naming the one component keeps the install_manifest.txt of a real installation as it is.
run("${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${scratch}/prefix" --component Unspecified)
run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${scratch}/build" -G "${GENERATOR}"
    "-DCMAKE_PREFIX_PATH=${scratch}/prefix" "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_CXX_FLAGS=${FLAGS}")
run("${CMAKE_COMMAND}" --build "${scratch}/build")
run("${scratch}/build/consumer")
if(NOT output STREQUAL "1.500000\n-2.000000 0.250000\n")
  message(FATAL_ERROR "The consumer printed the wrong text")
endif()
file(REMOVE_RECURSE "${scratch}")
