"""Pictures and masks, from files to arrays of sRGB and of linear light."""
