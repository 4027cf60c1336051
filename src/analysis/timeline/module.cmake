warpglass_embed(wg_analysis timeline_explanation_files "${CMAKE_CURRENT_LIST_DIR}/explanations" *.toml)
