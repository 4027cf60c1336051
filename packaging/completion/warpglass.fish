# Completion of warpglass for fish. The program itself says what fits.

function __warpglass_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer ($words[1] __complete $words[2..] "$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join -- \n $answer[2..]
        case programs
            complete --do-complete "$typed"
        case '*'
            __fish_complete_path (string replace --regex -- '^-[^=]*=' '' "$typed")
    end
end

complete --command warpglass --no-files --arguments '(__warpglass_complete)'
