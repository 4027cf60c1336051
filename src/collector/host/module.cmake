target_sources(collector PRIVATE
  "${PROJECT_SOURCE_DIR}/src/stacks/frame_rule.cpp"
  "${PROJECT_SOURCE_DIR}/src/stacks/python_frames.cpp")
target_include_directories(collector PRIVATE "${headers}/stacks" "${headers}/shims")
add_dependencies(collector shims)
