//! The build script. It parses the YAML and JSON in `profiles/`, so that a launch does not have to.
//!
//! Each file becomes lines: `[` and `{` open a list and a map, `]` closes either, and `=` starts a text.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use saphyr_parser::{Event, Parser};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=profiles");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    for entry in fs::read_dir("profiles")? {
        let entry = entry?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "yaml" || extension == "json")
        {
            let lines = flatten(&fs::read_to_string(entry.path())?);
            let lines = lines.map_err(|fault| format!("{}: {fault}", entry.path().display()))?;
            fs::write(out.join(entry.file_name()), lines)?;
        }
    }
    Ok(())
}

fn flatten(yaml: &str) -> Result<String, Box<dyn Error>> {
    let mut lines = String::new();
    for event in Parser::new_from_str(yaml) {
        match event?.0 {
            Event::SequenceStart(..) => lines += "[\n",
            Event::MappingStart(..) => lines += "{\n",
            Event::SequenceEnd | Event::MappingEnd => lines += "]\n",
            Event::Scalar(text, ..) if !text.contains('\n') => lines += &format!("={text}\n"),
            Event::Scalar(..) | Event::Alias(_) => Err("an alias, or a text of several lines")?,
            _ => {}
        }
    }
    Ok(lines)
}
