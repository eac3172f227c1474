#include "completion.h"

#include "catalog.h"
#include "output.h"

#include <ommat/ommat.h>

#include <fnmatch.h>
#include <string.h>

/* Bash splits words at = and : too, so those with no space between them are joined again. head is
 * what stands before $2 in the last one. Readline knows best how to finish a path, but is asked
 * only if nothing else fits. */
static const char bash_script[] =
    "# Completion of ommat for bash.\n"
    "_ommat() {\n"
    "    local word lines head= words=() rest=\"${COMP_LINE:0:COMP_POINT}\"\n"
    "    for word in \"${COMP_WORDS[@]:0:COMP_CWORD}\"; do\n"
    "        head+=$word rest=${rest#*\"$word\"}\n"
    "        [[ $rest != [[:space:]]* ]] || { words+=(\"$head\"); head=; }\n"
    "    done\n"
    "    [[ $2 ]] || head+=${rest%%[!=:]*}\n"
    "    [[ $head != --*=* ]] || { words+=(\"${head%%=*}\"); head=${head#*=}; }\n"
    "    mapfile -t lines < <(\"${1/#\\~\\//$HOME/}\" --complete \"${words[@]:1}\" \"$head$2\" "
    "2>/dev/null)\n"
    "    COMPREPLY=(\"${lines[@]:1}\")\n"
    "    COMPREPLY=(\"${COMPREPLY[@]%%$'\\t'*}\")\n"
    "    if [[ ${lines[0]-files} == files ]]; then\n"
    "        compopt -o default -o filenames\n"
    "        ((${#COMPREPLY[@]} == 0)) ||\n"
    "            mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$2\")\n"
    "    fi\n"
    "}\n"
    "complete -F _ommat ommat\n";

/* It serves both as a file on fpath and when it is sourced. */
static const char zsh_script[] =
    "#compdef ommat\n"
    "_ommat() {\n"
    "    local -a lines before=(\"${(@Q)words[2,CURRENT-1]}\")\n"
    "    local found=1\n"
    "    compset -P 1 '--*=' && before+=(\"${IPREFIX%=}\")\n"
    "    lines=(\"${(@f)$(${(Q)words[1]/#\\~\\//$HOME/} --complete \"${before[@]}\" \"$PREFIX\" "
    "2>/dev/null)}\")\n"
    "    [[ $lines[1] == files ]] && _files && found=0\n"
    "    lines=(\"${(@)${(@)lines[2,-1]%$'\\t'}/$'\\t'/:}\")\n"
    "    _describe word lines && found=0\n"
    "    return found\n"
    "}\n"
    "if [[ $funcstack[1] == _ommat ]]; then _ommat \"$@\"; else compdef _ommat ommat; fi\n";

static const char fish_script[] =
    "# Completion of ommat for fish.\n"
    "function __ommat_complete\n"
    "    set -l words (commandline -opc)\n"
    "    set -l last (commandline -ct)\n"
    "    set -l start ''\n"
    "    if set -l parts (string match -r -- '^(--[^=]+)=(.*)' \"$last\")\n"
    "        set -a words $parts[2]\n"
    "        set start $parts[2]=\n"
    "        set last $parts[3]\n"
    "    end\n"
    "    set words[1] (string replace -r '^~/' \"$HOME/\" -- $words[1])\n"
    "    set -l lines ($words[1] --complete $words[2..] \"$last\" 2>/dev/null)\n"
    "    test \"$lines[1]\" = files; and set -a lines (complete -C \"__ommat_files $last\")\n"
    "    string join \\n -- $start$lines[2..]\n"
    "end\n"
    "complete -c ommat -f -a '(__ommat_complete)'\n";

static const char *shell_name(int index) {
    return (const char *[]){"bash", "zsh", "fish", NULL}[index];
}

int print_completion_script(int count, const char *const *words) {
    if (count != 1) {
        return FAIL(STATUS_USAGE, "--completion takes one of %s", joined(shell_name));
    }
    int shell = 0;
    int status =
        read_choice(&(flag){"completion", .target = &shell, .choices = shell_name}, *words);
    if (status == STATUS_OK) {
        fputs((const char *[]){bash_script, zsh_script, fish_script}[shell], stdout);
    }
    return status;
}

static void offer(const char *typed, const char *word, const char *help) {
    if (strncmp(word, typed, strlen(typed)) == 0) {
        printf("%s\t%s\n", word, help);
    }
}

static void offer_names(const char *typed, name_fn *name) {
    for (int i = 0; name && name(i); i++) {
        offer(typed, name(i), "");
    }
}

/* The commands' first words or, given one of those, the second. */
static void offer_commands(const char *typed, const char *group) {
    char last[32] = "";
    for (const command *const *each = commands; *each; each++) {
        const char *name = group ? second_word(*each, group) : (*each)->name;
        int length = name ? (int)strcspn(name, " ") : 0;
        if (name && strncmp(name, last, (size_t)length) != 0) { /* A group's are together. */
            snprintf(last, sizeof last, "%.*s", length, name);
            offer(typed, last, name[length] ? "" : (*each)->summary);
        }
    }
}

static void offer_flags(const char *typed, const command *chosen) {
    const flag *each = NULL;
    for (int i = 0; (each = command_flag(chosen, i)); i++) {
        char word[64];
        snprintf(word, sizeof word, "--%s", each->name);
        offer(typed, word, each->help);
    }
}

/* The flag that word is, if its value is the next word. */
static const flag *flag_with_value(const command *chosen, const char *word) {
    const flag *each = NULL;
    for (int i = 0; strncmp(word, "--", 2) == 0 && (each = command_flag(chosen, i)); i++) {
        if (each->value && strcmp(word + 2, each->name) == 0) {
            break;
        }
    }
    return each;
}

/* value is what the help calls it. */
static void offer_value(const char *typed, const command *chosen, const char *value,
                        name_fn *choices) {
    puts(fnmatch("*@(DATA|DIR|FILE|IMAGE|MODEL|PATH)*", value, FNM_EXTMATCH) ? "words" : "files");
    bool takes_architecture = chosen->takes_architecture && strncmp(value, "MODEL", 5) == 0;
    offer_names(typed, takes_architecture ? om_architecture_name : choices);
}

static void complete_arguments(const char *typed, const command *chosen, int count,
                               const char *const *words) {
    const flag *waiting = NULL;
    bool flags_ended = false;
    int operands = 0;
    for (int i = 0; i < count; i++) {
        if (waiting) {
            waiting = NULL;
        } else if (flags_ended || words[i][0] != '-') {
            operands++;
        } else {
            flags_ended = strcmp(words[i], "--") == 0;
            waiting = flag_with_value(chosen, words[i]);
        }
    }
    if (waiting) {
        offer_value(typed, chosen, waiting->value, waiting->choices);
    } else if (operands < chosen->most_operands && (flags_ended || typed[0] != '-')) {
        offer_value(typed, chosen, chosen->operands, NULL);
    } else {
        puts("words");
        offer_flags(typed, chosen);
    }
}

int print_completions(int count, const char *const *words) {
    const char *typed = count > 0 ? words[--count] : "";
    int first = count > 0 && strcmp(words[0], "help") == 0;
    int used = 0;
    const command *chosen = find_command(count, words, &used);
    if (chosen) {
        complete_arguments(typed, chosen, count - used, words + used);
        return STATUS_OK;
    }
    puts("words");
    if (count == 1 && strcmp(words[0], "--completion") == 0) {
        offer_names(typed, shell_name);
    } else if (count == 0 && typed[0] == '-') {
        for (const program_flag *each = program_flags; each->name; each++) {
            offer(typed, each->name, each->help);
        }
    } else if (count <= first + 1) {
        offer_commands(typed, count > first ? words[first] : NULL);
    }
    if (count == 0) {
        offer(typed, "help", "Shows a command's help.");
    }
    return STATUS_OK;
}
