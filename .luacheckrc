std = "lua54"
max_line_length = 120
include_files = { "examples/**/*.lua", "gateway/**/*.lua" }

files["examples"] = { read_globals = { "json" } }

-- The sandbox's guards exist to replace parts of the standard library.
files["gateway/src/script/sandbox"] = { ignore = { "121", "122" } }
