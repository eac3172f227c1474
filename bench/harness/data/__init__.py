"""Times the ResNet-50 training pipeline against torchvision's DataLoader and DALI."""
