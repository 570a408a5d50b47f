fn main() -> std::process::ExitCode {
    specloom::main()
}
