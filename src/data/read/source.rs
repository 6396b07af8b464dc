//! From a path or a URL to bytes.

use std::fs::File;
use std::io::{BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use ureq::tls::TlsConfig;

use crate::error::{fail, suggestion};
use crate::hardware;
use crate::notice::Progress;
use crate::{Error, Result};

/// The limit on a file, and on what it unpacks to.
const MOST_BYTES: u64 = 2 << 30;

fn as_url(source: &Path) -> Option<ureq::http::Uri> {
    let url: ureq::http::Uri = source.to_str()?.replace(' ', "%20").parse().ok()?;
    matches!(url.scheme_str(), Some("http" | "https")).then_some(url)
}

/// The source as errors name it. Notebooks keep errors, so a URL loses its password and query, which may hold a key.
pub(super) fn name(source: &Path) -> String {
    match as_url(source) {
        Some(url) => format!("{}{}", url.host().unwrap_or_default(), url.path()),
        None => source.display().to_string(),
    }
}

pub(super) trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// What a source holds, unpacked if it is gzip. It can be gone through more than once.
pub(super) struct Content<'a> {
    stored: Box<dyn Seekable + 'a>,
    is_packed: bool,
    /// For gzip, only what its last member claims.
    pub(super) size: usize,
}

impl<'a> Content<'a> {
    pub(super) fn open(source: &Path, timeout: Duration) -> Result<Self> {
        match as_url(source) {
            Some(url) => Self::new(Box::new(Cursor::new(download(url, timeout)?))),
            None => Self::new(open_file(source)?),
        }
    }

    pub(super) fn of_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::new(Box::new(Cursor::new(bytes)))
    }

    fn new(mut stored: Box<dyn Seekable + 'a>) -> Result<Self> {
        let size = stored.seek(SeekFrom::End(0))?;
        check_unpacked(size)?;
        let mut content = Self { stored, is_packed: false, size: size as usize };
        if size >= 6 && content.starts_with(&[0x1F, 0x8B])? {
            // The last four bytes hold the unpacked size, unless the file was cut short. Deflate packs 1,032 to 1 at most.
            let mut last = [0; 4];
            content.stored.seek(SeekFrom::End(-4))?;
            content.stored.read_exact(&mut last)?;
            let stated = Some(u32::from_le_bytes(last).into()).filter(|stated| stated / 1032 <= size).unwrap_or(size);
            check_unpacked(stated).map_err(|error| Error::new(format!("{error} Or else it was cut short.")))?;
            (content.is_packed, content.size) = (true, stated as usize);
        }
        Ok(content)
    }

    pub(super) fn starts_with(&mut self, start: &[u8]) -> Result<bool> {
        let mut found = Vec::new();
        self.stream()?.append(&mut found, start.len())?;
        Ok(found == start)
    }

    pub(super) fn stream(&mut self) -> Result<Stream<'_>> {
        self.stored.rewind()?;
        Ok(match self.is_packed {
            true => Stream::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, &mut self.stored)), "Unpacking"),
            false => Stream::new(&mut self.stored, "Reading"),
        })
    }

    pub(super) fn whole(&mut self) -> Result<Vec<u8>> {
        let size = self.size;
        self.stream()?.whole(size)
    }

    pub(super) fn seekable(mut self) -> Result<Box<dyn Seekable + 'a>> {
        Ok(if self.is_packed { Box::new(Cursor::new(self.whole()?)) } else { self.stored })
    }
}

/// Bytes as they come, held to the limit on size.
pub(super) struct Stream<'a> {
    reader: Box<dyn Read + Send + 'a>,
    doing: &'static str,
    pub(super) done: usize,
    progress: Progress,
}

impl<'a> Stream<'a> {
    fn new(reader: impl Read + Send + 'a, doing: &'static str) -> Self {
        Self { reader: Box::new(reader), doing, done: 0, progress: Progress::start() }
    }

    /// Adds the next `count` bytes to `bytes`, and says whether there were so many.
    pub(super) fn append(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<bool> {
        let outcome = self.reader.by_ref().take(count as u64).read_to_end(bytes);
        Ok(self.note(outcome)? == count)
    }

    /// One read at a time, so that even the slowest download can be interrupted.
    fn whole(mut self, stated_size: usize) -> Result<Vec<u8>> {
        let (mut bytes, mut buffer) = (hardware::with_capacity(stated_size), vec![0; 1 << 17]);
        loop {
            let outcome = self.reader.read(&mut buffer);
            match self.note(outcome)? {
                0 => return Ok(bytes),
                count => bytes.extend_from_slice(&buffer[..count]),
            }
        }
    }

    fn note(&mut self, outcome: std::io::Result<usize>) -> Result<usize> {
        let count = match outcome {
            Ok(count) => count,
            Err(error) => fail!("{} stalled or broke off after {} bytes: {error}.", self.doing, self.done),
        };
        self.done += count;
        check_unpacked(self.done as u64)?;
        self.progress.step(|| format!("{}: {:.1} MB", self.doing, self.done as f64 / 1e6));
        Ok(count)
    }
}

pub(super) fn check_unpacked(bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        fail!("Its content is larger than the limit of {} GiB. Save a part of it.", MOST_BYTES >> 30);
    }
    Ok(())
}

fn open_file(path: &Path) -> Result<Box<dyn Seekable>> {
    match std::fs::metadata(path) {
        Ok(about) if about.is_dir() => fail!("It is a folder. Name a file in it."),
        Ok(about) if about.is_file() && about.len() > 0 => Ok(Box::new(File::open(path)?)),
        // A pipe states no size, and can be read only once.
        Ok(_) => Ok(Box::new(Cursor::new(Stream::new(File::open(path)?, "Reading").whole(0)?))),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let folder = path.parent().unwrap_or(&path);
            let Ok(entries) = std::fs::read_dir(folder) else { fail!("There is no folder `{}`.", folder.display()) };
            let mut files: Vec<_> =
                entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
            files.sort();
            let typed = path.file_name().unwrap_or_default().to_string_lossy();
            let files = files.iter().map(String::as_str).filter(|file| !file.starts_with('.'));
            fail!("There is no such file in `{}`. {}", folder.display(), suggestion(&typed, "files", files))
        }
        Err(error) => Err(error.into()),
    }
}

fn download(url: ureq::http::Uri, timeout: Duration) -> Result<Vec<u8>> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but its successor takes minutes to build")]
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout));
    let response = config.build().new_agent().get(url).call();
    let body = response.map_err(|error| Error::new(format!("The download failed: {error}.")))?.into_body();
    let stated = body.content_length().unwrap_or(0);
    check_unpacked(stated)?;
    Stream::new(body.into_reader(), "Downloading").whole(stated as usize)
}
