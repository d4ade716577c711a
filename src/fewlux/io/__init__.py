"""Files to arrays with their axes and metadata, and back."""

from fewlux.io.files import check_writable, list_images, read, write
from fewlux.io.picture import Metadata, Picture

__all__ = ["Metadata", "Picture", "check_writable", "list_images", "read", "write"]
