from memory_console.cli import main

main()
