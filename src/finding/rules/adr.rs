super::rules! {
    DUPLICATE_NUMBER = "adr/duplicate-number", Error;
    DEAD_LINK = "adr/dead-link", Warning;
}
