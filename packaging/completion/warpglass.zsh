#compdef warpglass
# Completion of warpglass for zsh. The program itself says what fits.

_warpglass() {
  local -a answer offers
  answer=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  case $answer[1] in
    words)
      offers=("${(@)${(@)${(@)answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:}")
      _describe warpglass offers
      ;;
    programs) _command_names -e ;;
    *)
      compset -P '-*='
      _files
      ;;
  esac
}

if [[ $funcstack[1] == _warpglass ]]; then
  _warpglass "$@"
else
  compdef _warpglass warpglass
fi
