//! Files on a command line that can be read only once, as in `-var-file=<(sops -d …)`.

use std::fs::File;
use std::io;

use crate::Invocation;

const FLAGS: [&str; 2] = ["var-file", "backend-config"];
/// Far more than any variable file.
const LIMIT: u64 = 64 << 20;

impl Invocation {
    /// Copies each such file to memory and names the copy instead, so that both tflatch and
    /// Terraform can read it. The copies last as long as the files that are returned.
    pub fn copy_pipes(&mut self) -> io::Result<Vec<File>> {
        let values = FLAGS.into_iter().flat_map(|flag| self.values(flag));
        let is_pipe = |value: &&str| {
            let found = self.folder.join(value).metadata();
            *value != "/dev/null" && found.is_ok_and(|found| !found.is_file() && !found.is_dir())
        };
        let pipes: Vec<_> = values.filter(is_pipe).map(str::to_owned).collect();
        // The copy could not keep the name that makes it JSON, nor replace one in `TF_CLI_ARGS`.
        if pipes
            .iter()
            .any(|pipe| pipe.to_lowercase().contains(".json") || !self.has_value(pipe))
        {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (mut copies, mut paths) = (Vec::new(), Vec::new());
        for pipe in &pipes {
            let (mut copy, path) = tflatch_os::memory_file()?;
            io::copy(
                &mut io::Read::take(File::open(self.folder.join(pipe))?, LIMIT),
                &mut copy,
            )?;
            copies.push(copy);
            paths.push(path);
        }
        for (pipe, path) in pipes.iter().zip(paths) {
            self.replace_value(pipe, &path.to_string_lossy());
        }
        Ok(copies)
    }
}
