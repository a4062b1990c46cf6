"""The file endings of pictures, fonts and other media, whose binary content needs no review."""

from posixpath import splitext

_ENDINGS = {
    "image": "apng avif bmp cur dds exr gif heic heif icns ico jpeg jpg jxl png psd svg svgz tga tif tiff webp xcf",
    "font": "eot otf pfb ttc ttf woff woff2",
    "sound": "aac aif aiff flac m4a mid midi mp3 oga ogg opus wav wma",
    "video": "avi flv m4v mkv mov mp4 mpeg mpg ogv webm wmv",
    "document": "doc docx epub odg odp ods odt pdf ppt pptx rtf xls xlsx",
    "message catalogue": "gmo mo qm",
}
_MEDIA = {f".{ending}" for endings in _ENDINGS.values() for ending in endings.split()}


def is_media_name(path: str) -> bool:
    """Whether the path ends like that of a picture, a font, a sound, a video, a document or a message catalogue."""
    return splitext(path)[1].lower() in _MEDIA
