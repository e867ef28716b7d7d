fn main() {
    handoff_hooks::run(handoff_hooks::Hook::UserPromptSubmit);
}
