//! Name lookup, and this host's own addresses.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};

/// Asks the hosts file, then DNS.
pub fn lookup(name: &str) -> io::Result<Vec<IpAddr>> {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_services()?;
    Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect())
}

/// A static glibc would load the modules that `nsswitch.conf` names, which belong to another
/// glibc and can crash it. `files` and `dns` are built in.
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
fn use_built_in_services() -> io::Result<()> {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    static STATUS: std::sync::LazyLock<c_int> = std::sync::LazyLock::new(|| {
        // SAFETY: both strings are static and end in NUL. The call must not race with a lookup,
        // and every lookup waits for this lock first.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) }
    });
    if *STATUS == 0 { Ok(()) } else { Err(io::Error::other("the resolver cannot be set up")) }
}

/// The addresses of this host's interfaces.
pub fn own_addresses() -> io::Result<Vec<IpAddr>> {
    Ok(if_addrs::get_if_addrs()?.iter().map(if_addrs::Interface::ip).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_own_addresses_hold_loopback() {
        assert!(super::own_addresses().unwrap().contains(&[127, 0, 0, 1].into()));
    }
}
