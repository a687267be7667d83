fn main() -> std::process::ExitCode {
    respline::main()
}
