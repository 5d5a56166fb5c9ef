//! Turns the files in `profiles/` into JSON, which `src/profiles.rs` embeds.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=profiles");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    for entry in fs::read_dir("profiles")? {
        let entry = entry?;
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "yaml" || extension == "json") {
            let value: serde_json::Value = serde_saphyr::from_str(&fs::read_to_string(&path)?)
                .map_err(|fault| format!("{}: {fault}", path.display()))?;
            fs::write(out.join(entry.file_name()), value.to_string())?;
        }
    }
    Ok(())
}
