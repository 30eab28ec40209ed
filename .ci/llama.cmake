# Shortens the build of llama-cpp-python for the tests. The arithmetic, in ggml, stays optimised.
set(LLAMA_BUILD_COMMON OFF)
cmake_language(DEFER CALL target_compile_options llama PRIVATE -O0)
cmake_language(DEFER CALL set_source_files_properties src/llama-grammar.cpp
    TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O2)
