fn main() -> std::process::ExitCode {
    rowgate::main()
}
