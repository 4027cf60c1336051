add_executable(libc_turns libc_turns.cpp)
target_link_libraries(libc_turns PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(libc_turns PRIVATE -static-libstdc++ -static-libgcc)
