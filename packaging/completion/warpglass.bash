# Completion of warpglass for bash. The program itself says what fits.

_warpglass() {
  local words=() answer=() index=1 rest=${COMP_LINE:0:COMP_POINT}
  # Bash cuts words at = and :, so those that no space parts are joined again.
  rest=${rest#*"${COMP_WORDS[0]}"}
  for ((; index <= COMP_CWORD; index++)); do
    if [[ $rest == [[:space:]]* ]]; then
      words+=("")
      rest=${rest#"${rest%%[![:space:]]*}"}
    fi
    words[${#words[@]} - 1]+=${rest:0:${#COMP_WORDS[index]}}
    rest=${rest:${#COMP_WORDS[index]}}
  done
  mapfile -t answer < <("${1/#\~/$HOME}" __complete "${words[@]}" 2>/dev/null)

  local typed=${words[${#words[@]} - 1]}
  COMPREPLY=()
  if [[ ${answer[0]-} == words ]]; then
    for rest in "${answer[@]:1}"; do
      rest=${rest%%$'\t'*}
      COMPREPLY+=("${rest#"${typed%"$2"}"}")
    done
  elif [[ ${answer[0]-} == programs && -n $2 && $2 != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$2")
  else
    compopt -o default
  fi
}

complete -F _warpglass warpglass
