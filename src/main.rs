fn main() -> std::process::ExitCode {
    mcp_usage::cli::main()
}
