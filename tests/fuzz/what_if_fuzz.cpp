// Instruments: analysis/predict/what_if.cpp
#include "analysis/predict/what_if.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) { check_question(std::string(input)); }
