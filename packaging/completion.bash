# Completion for Heapledger's collect and analyzer, from what their --help prints.
# shellcheck shell=bash

_heapledger_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# The first word of each row of the help text $1 that begins as the pattern $2 says.
_heapledger_names() {
    awk -v start="^  $2" '$0 ~ start { print $1 }' <<<"$1"
}

# What the help text $1 calls the value of option $2; nothing if it takes none.
_heapledger_value() {
    awk -v option="$2" '$1 == option && index($0, "  " option " " $2) == 1 { print $2; exit }' <<<"$1"
}

# Offers the fixed words of a value such as on|off|N1; other values fall back to file names.
_heapledger_offer_value() {
    _heapledger_offer -W "$(tr '|' '\n' <<<"$1" | grep -x '[a-z]*')"
}

_heapledger_collect() {
    local help value word=1
    help=$("$1" --help)
    COMPREPLY=()
    while ((word < COMP_CWORD)) && [[ ${COMP_WORDS[word]} == -* ]]; do
        value=$(_heapledger_value "$help" "${COMP_WORDS[word]}")
        [[ -z $value ]] || word=$((word + 1))
        word=$((word + 1))
    done
    if ((word > COMP_CWORD)); then
        _heapledger_offer_value "$value"
    elif ((word == COMP_CWORD)) && [[ $2 == -* ]]; then
        _heapledger_offer -W "$(_heapledger_names "$help" -)"
    elif ((word == COMP_CWORD)) && [[ $2 != */* ]]; then
        _heapledger_offer -c
    fi
}

_heapledger_analyzer() {
    local help value word verbs=()
    help=$("$1" --help)
    COMPREPLY=()
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        _heapledger_names "$(sed -n '/--help):$/,/^$/p' <<<"$help")" '[a-z]' |
            grep -qxFe "$word" || break
        verbs+=("$word")
        help=$("$1" "${verbs[@]}" --help)
    done
    value=$(_heapledger_value "$help" "$3")
    case $3:$2 in
    --format:*) _heapledger_offer -W 'text csv json' ;;
    --kind:*) _heapledger_offer -W 'malloc mmap java pool carrier' ;;
    --sort:*) _heapledger_offer -W 'peak_bytes leaked_bytes leaked_blocks lost_bytes bytes allocs' ;;
    *)
        if [[ -n $value ]]; then
            _heapledger_offer_value "$value"
        elif [[ $2 == -* ]]; then
            _heapledger_offer -W "$(_heapledger_names "$help" -)"
        else
            _heapledger_offer -W "$(_heapledger_names "$help" '[a-z]')"
            ((${#COMPREPLY[@]} == 0)) || _heapledger_offer -d -X '!*.er'
        fi
        ;;
    esac
}

complete -o default -F _heapledger_collect collect
complete -o default -F _heapledger_analyzer analyzer
